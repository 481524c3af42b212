/** Shows the invisible characters that could make a command read as another. */
export const unmasked = (text: string): string => text.replace(/(?![\t\n]|\r\n)\p{Cc}|\p{Bidi_Control}/gu, "\uFFFD");
