/** What a CDK puts into a string or a list in place of a value that is known only at synth's end, or at the deploy. */
export const TEXT_TOKENS = /[$#]\{(?:TfToken|Token)\[[^\]]*\]\}/g;
/** The CDKs encode a token in a number as one of about -1.9e289. */
const NUMBER_TOKENS_BELOW = -1e289;

export function isToken(value: unknown): boolean {
  if (typeof value === 'string') return value.search(TEXT_TOKENS) >= 0;
  if (typeof value === 'number') return Number.isFinite(value) && value < NUMBER_TOKENS_BELOW;
  if (typeof value !== 'object' || value === null) return false;
  // cdktf resolves an object by its `resolve`, and cdk8s by its `produce`.
  return ['resolve', 'produce'].some(method => typeof Reflect.get(value, method) === 'function');
}
