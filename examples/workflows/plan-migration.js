// Surveys the repository for a sweeping change, and returns a plan for `crewboard run --plan`.
// args: { change: "what to do, in a sentence" }

const strings = { type: "array", items: { type: "string" } };

const AREAS = {
  type: "object",
  required: ["areas"],
  properties: { areas: strings, groundwork: { type: "string" } },
};

const SURVEY = {
  type: "object",
  required: ["files", "steps"],
  properties: { files: strings, steps: { type: "string" } },
};

const change = args?.change;
if (!change) throw new Error(`Say what to change: --args '{"change": "Replace moment with date-fns"}'`);

phase("Divide");
const division = await agent(
  `We are about to make this change: ${change}\n\nList the folders or files that it touches, as areas that do not ` +
    "overlap and that one person could each convert in an hour. If all of them need something first, such as a " +
    "new dependency or a shared helper, describe that as groundwork.",
  { label: "divide the repository", schema: AREAS },
);
if (!division) throw new Error("The repository could not be divided. Resume to try again.");
const { groundwork } = division;
const areas = [...new Set(division.areas)];

phase("Survey");
const surveys = await pipeline(areas, (area) =>
  agent(
    `Survey ${area} for this change: ${change}\n\nList the files that must change, or none. Give the steps, with ` +
      "each trap that you see and the tests that cover the code.",
    { label: `survey ${area}`, schema: SURVEY },
  ),
);

// An area whose survey failed still gets a task, or the migration would be left half done.
const tasks = areas
  .map((area, index) => ({ area, survey: surveys[index] }))
  .filter(({ survey }) => survey?.files.length !== 0)
  .map(({ area, survey }) => ({
    subject: `${change}: ${area}`,
    description: survey?.steps ?? `Nobody has surveyed ${area} yet. Find what must change there first.`,
    files: survey?.files ?? [],
    blockedBy: groundwork ? ["groundwork"] : [],
  }));

const first = groundwork ? [{ id: "groundwork", subject: `${change}: groundwork`, description: groundwork }] : [];
return { tasks: [...first, ...tasks] };
