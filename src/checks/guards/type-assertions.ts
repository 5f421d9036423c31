// Assertions that a type checker judges, and that do nothing when the test runs.

/** A type whose only purpose is to be an error unless a condition holds. */
const ASSERTING_TYPE = String.raw`\b(?:Expect|Assert)(?:True|False|Type|Equals?|Extends|Not\w*)?<`;

export const TYPE_ASSERTION = new RegExp(
  [
    ASSERTING_TYPE,
    // expect-type, Vitest, tsd and Python's typing.
    String.raw`\b(?:expect(?:TypeOf|(?:Not)?(?:Type|Assignable|Deprecated)|Never)|assertType|assert_type) ?[(<]`,
    // `const _: Equal<A, B> = true`, and `value satisfies Type` as a statement of its own.
    String.raw`^\s*(?:const|let) \w+: (?:\w*(?:Equals?|Extends|Exact)\w*|Is[A-Z]\w*)<.*> = true;?$`,
    String.raw`^\s*(?!(?:const|let|var|return|export)\b)[\w(][^=:]* satisfies [^=]*[\w>\]}];?$`,
  ].join('|'),
);

/** One that no type can fail. */
export const VACUOUS_TYPE_ASSERTION =
  /\b(?:Expect|Assert)(?:True)?<true>|^expectTypeOf(?:<[^()]*>)?\([^()]*(?:\([^()]*\)[^()]*)?\);?$/;

/** Whether a line's `<` and `>` are brackets, which a statement of several lines has to close. */
export const ASSERTS_BY_TYPE = new RegExp(String.raw`${ASSERTING_TYPE}|\bexpectTypeOf\b`);
