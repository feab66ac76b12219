// What the tests of the dashboard share. See scripts/test-web.

const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const axe = require("axe-core");
const { chromium } = require("playwright-core");

const sh = (command) => execSync(command, { encoding: "utf8", timeout: 60_000, stdio: ["ignore", "pipe", "pipe"] }).trim();
/** Each of the script's arguments runs a command as one person. */
const people = () => process.argv.slice(2).map((runner) => (command) => sh(`${runner} '${command.replaceAll("'", "'\\''")}'`));
const button = (page, name) => page.getByRole("button", { name, exact: true });
const announced = (page, text) => page.getByRole("status").getByText(text).waitFor();
/** Waits until the page has fetched this twice, and so has been updated. */
const updated = async (page, path) => {
  await page.waitForResponse((response) => response.url().includes(path));
  await page.waitForResponse((response) => response.url().includes(path));
};

/** Checks a page with axe in both themes and at both widths, and that only its tables scroll sideways. */
async function checkLooks(page, name) {
  await page.getByText("Loading…").first().waitFor({ state: "hidden" });
  await page.evaluate(axe.source);
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 900 });
    for (const theme of ["dark", "light"]) {
      await button(page, "Light or dark").click();
      const { violations } = await page.evaluate(() => axe.run());
      assert.deepEqual(violations.map(({ id, nodes }) => `${name}, ${width}, ${theme}: ${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), []);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than ${width}`);
      if (process.env.DROVER_PICTURES) {
        await page.screenshot({ path: `${process.env.DROVER_PICTURES}/${name.replace(/\W+/g, "_")}-${width}-${theme}.png`, fullPage: true });
      }
    }
  }
}

/** Runs the steps in order. Each gets `logIn`, which opens a link in a browser of its own. */
async function runSteps(home, steps) {
  const browser = await chromium.launch({ executablePath: sh("command -v chromium") });
  const faults = [];
  const questions = [];
  const logIn = async (link) => {
    const page = await browser.newPage({ ignoreHTTPSErrors: true, hasTouch: true });
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().replace("blob:", "").startsWith(home) || faults.push(request.url()));
    page.on("dialog", (dialog) => {
      (dialog.type() === "alert" ? faults : questions).push(dialog.message());
      dialog.accept("new disks");
    });
    await page.goto(link);
    return page;
  };
  try {
    const context = { home, logIn, questions };
    for (const [name, step] of Object.entries(steps)) {
      await step(context);
      assert.deepEqual(faults, []);
      console.log("ok:", name);
    }
  } finally {
    await browser.close();
  }
}

module.exports = { announced, button, checkLooks, people, runSteps, sh, updated };
