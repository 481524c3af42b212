// Looks for bugs in each file, has a second agent try to refute each finding, and reports those that stand.
// args: a list of paths.

const FINDINGS = {
  type: "object",
  required: ["findings"],
  properties: {
    findings: {
      type: "array",
      items: {
        type: "object",
        required: ["line", "claim"],
        properties: { line: { type: "integer" }, claim: { type: "string" } },
      },
    },
  },
};

const VERDICT = {
  type: "object",
  required: ["real", "evidence"],
  properties: { real: { type: "boolean" }, evidence: { type: "string" } },
};

if (!Array.isArray(args)) throw new Error(`Name the files to audit: --args '["src/a.js", "src/b.js"]'`);

function find(file) {
  const prompt = `Find bugs in ${file}: wrong results, lost data, crashes, security holes. Leave style alone.`;
  return agent(prompt, { label: `audit ${file}`, schema: FINDINGS });
}

async function verify(file, { line, claim }) {
  const where = `${file}:${line}`;
  const prompt = `Try to refute this claim about ${where}. Read the code and its callers.\n\n${claim}`;
  return { where, claim, verdict: await agent(prompt, { label: `verify ${where}`, schema: VERDICT }) };
}

phase("Find and verify");
const byFile = await pipeline(args, find, ({ findings }, file) =>
  Promise.all(findings.map((finding) => verify(file, finding))),
);

const findings = byFile.flatMap((ofFile) => ofFile ?? []);
const confirmed = findings.filter(({ verdict }) => verdict?.real);
log(`${confirmed.length} of ${findings.length} findings confirmed`);

phase("Report");
const list = confirmed.map(({ where, claim, verdict }) => `- ${where}: ${claim} (${verdict.evidence})`).join("\n");
const summary = list && (await agent(`Summarise these bugs for a maintainer, worst first.\n\n${list}`));

// Whatever failed is named, so that a gap is not read as a clean result.
const gaps = [
  ...args.filter((_, index) => byFile[index] === null).map((file) => `Not audited: ${file}`),
  ...findings.filter(({ verdict }) => !verdict).map(({ where, claim }) => `Not verified: ${where}: ${claim}`),
];
return [summary, list || "No confirmed bugs.", gaps.join("\n")].filter(Boolean).join("\n\n");
