import { lexer, type MarkedToken, type Token, type Tokens } from "marked";
import type { ComponentChildren, JSX } from "preact";
import { memo } from "preact/compat";

/** Longer text is shown as typed: some Markdown takes the parser far longer than its length suggests. */
const MOST_CHARACTERS = 20_000;

/** Formats what a model or a person wrote. It makes elements, never HTML: tags, links and images stay as typed. */
export const Markdown = memo(({ text }: { text: string }): JSX.Element => {
  return <div class="prose">{formatted(text) ?? <p>{text}</p>}</div>;
});

function formatted(text: string): ComponentChildren {
  try {
    return text.length > MOST_CHARACTERS ? undefined : all(lexer(text));
  } catch {
    // Nested too deeply for the parser.
    return undefined;
  }
}

function all(tokens: Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map(one);
}

function one(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
      return undefined;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading":
      return <h4>{all(token.tokens)}</h4>;
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={token.start || 0}>{all(token.items)}</ol> : <ul>{all(token.items)}</ul>;
    case "list_item":
      return <li>{all(token.tokens)}</li>;
    case "table":
      return <Table {...token} />;
    case "code":
      return <pre>{token.text}</pre>;
    case "codespan":
      return <code>{token.text}</code>;
    case "strong":
      return token.raw.startsWith("*") ? <strong>{all(token.tokens)}</strong> : token.raw;
    case "text":
      return token.tokens ? all(token.tokens) : token.raw;
    default:
      return token.raw;
  }
}

function Table({ header, rows }: Tokens.Table): JSX.Element {
  return (
    <table>
      {[header, ...rows].map((cells, row) => (
        <tr key={row}>
          {cells.map((cell, column) => (
            <td key={column}>{all(cell.tokens)}</td>
          ))}
        </tr>
      ))}
    </table>
  );
}
