/** Runs before a user's program and before the kernel. It gives both the lab's own copies of three packages. */
import "./engine/environment";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { OWN_PACKAGES } from "./files/own-packages";

registerHooks({
  resolve(name, context, next) {
    const file = OWN_PACKAGES.get(name)?.code;
    return file
      ? { url: pathToFileURL(require.resolve(file)).href, shortCircuit: true }
      : next(name, context);
  },
});
