/** The replies received so far, a JSON line each, so that an interrupted evaluation can resume. */
import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { writing } from "../../files/atomic";

export class Journal<Reply> {
  private readonly earlier: Map<string, Reply>;

  constructor(private readonly path: string) {
    const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
    this.earlier = new Map(
      lines.flatMap((line) => {
        try {
          return [JSON.parse(line) as [string, Reply]];
        } catch {
          return []; // Cut short by a kill; its request is sent again.
        }
      }),
    );
  }

  /** The reply that an earlier attempt got to `request`, or else that of `ask`, which is noted. */
  async replyTo(request: unknown, ask: () => Promise<Reply>): Promise<Reply> {
    const key = createHash("sha256").update(JSON.stringify(request)).digest("base64url");
    if (this.earlier.has(key)) return this.earlier.get(key)!;
    const reply = await ask();
    writing(this.path, () => {
      mkdirSync(dirname(this.path), { recursive: true });
      // The newline comes first, to close a line that was cut short.
      appendFileSync(this.path, `\n${JSON.stringify([key, reply])}`);
    });
    return reply;
  }

  delete(): void {
    this.earlier.clear();
    rmSync(this.path, { force: true });
  }
}
