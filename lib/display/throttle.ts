/** Returns a function that says yes at once, and then at most once in each interval. */
export function throttle(milliseconds: number): () => boolean {
  let last = -Infinity;
  return () => {
    const now = Date.now();
    if (now - last < milliseconds) return false;
    last = now;
    return true;
  };
}
