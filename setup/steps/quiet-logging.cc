// Until its logging is initialized, Abseil prints every message, whatever TF_CPP_MIN_LOG_LEVEL says.
// The wheels leave out absl::InitializeLog, of which this is the part that matters.
#include "absl/log/internal/globals.h"

__attribute__((constructor)) static void InitializeLogging() { absl::log_internal::SetInitialized(); }
