// Until its logging is initialized, Abseil prints every message, whatever TF_CPP_MIN_LOG_LEVEL says.
#include "absl/log/initialize.h"

__attribute__((constructor)) static void InitializeLogging() { absl::InitializeLog(); }
