import { z } from "zod";
import { LabError } from "../../base/errors";
import { field, number, text, whole } from "../../config/fields";

export const KEY_VARIABLE = "COT_ICL_API_KEY";

function isAddress(value: unknown): boolean {
  return typeof value === "string" && /^https?:\/\//i.test(value) && URL.canParse(value);
}

const mappingSchema = z.strictObject(
  {
    url: field<string>("an http or https URL", isAddress),
    model: text.optional(),
    concurrency: whole(1, 1024).default(16),
    timeout_seconds: number(
      "a number above 0, up to 86,400",
      (value) => value > 0 && value <= 86_400,
    ).default(600),
    retries: whole(0, 100).default(5),
  },
  "an http or https URL, or a mapping with a url",
);

export type ServerSettings = z.output<typeof mappingSchema>;

/** Throws for a URL that may hold a secret, because a schema's own complaint quotes the value. */
function asMapping(value: unknown): unknown {
  if (/[@?]/.test(String(Object(value).url ?? value))) {
    throw new LabError(
      `A server's URL must have no user name, password or query. Put the key in ${KEY_VARIABLE}.`,
    );
  }
  return isAddress(value) ? { url: value } : value;
}

export const serverSchema = z.preprocess(asMapping, mappingSchema) as z.ZodType<
  ServerSettings,
  string | z.input<typeof mappingSchema>
>;

export type ServerOptions = z.input<typeof serverSchema>;
