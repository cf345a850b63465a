/** Small pieces of markup, for Node and the browser alike. */

/** Text as HTML, in an element or a quoted attribute. */
export function escapeHtml(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** JSON for an attribute in single quotes, which leaves its many double quotes as they are. */
export function jsonAttribute(value: unknown): string {
  const json = JSON.stringify(value);
  return `'${json.replace(/[&<>']/g, escapeHtml)}'`;
}

/** A title as a file name or an id. */
export function slug(title: string): string {
  return (
    title
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.join("-") ?? "figure"
  );
}
