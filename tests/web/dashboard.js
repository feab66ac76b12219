// Uses the dashboard as a person would, against the running cluster. See scripts/test-web.

const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { chromium } = require("playwright-core");

const sh = (command) => execSync(command, { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] }).trim();
const job = (id) => JSON.parse(sh(`drover jobs --json ${id}`))[0];
const hostile = "<img src=x onerror=alert(1)>";

const steps = {
  async "a link logs in once"({ page, browser }) {
    const link = sh("drover web");
    await page.goto(link);
    await page.getByRole("heading", { name: "Jobs queued" }).waitFor();
    assert.doesNotMatch(page.url(), /login/);
    const stranger = await browser.newPage();
    await stranger.goto(link);
    await stranger.getByRole("heading", { name: "Log in" }).waitFor();
    await stranger.close();
  },

  async "a job is submitted, and its output comes live and as text"({ page }) {
    await page.getByRole("link", { name: "Submit" }).click();
    await page.getByLabel("Script").fill(`#!/bin/sh\n#PBS -l walltime=10:00 -j oe\necho '${hostile}'\nuntil [ -e go ]; do sleep 0.1; done\necho läter`);
    await page.getByLabel("Name").fill(hostile.replace("/", ""));
    await page.getByLabel("Cores").fill("many");
    await page.getByRole("button", { name: "Submit" }).click();
    await page.getByRole("status").getByText("many").waitFor();
    await page.getByLabel("Cores").fill("4");
    await page.keyboard.press("Enter");
    await page.getByLabel("Output").getByText(hostile).waitFor();
    assert.equal(job(1).time_limit, 600);
    assert.equal(await page.locator("main img").count(), 0);
  },

  async "a waiting job says why, and is in the plan"({ page, home }) {
    sh("drover submit --name second --time 20m --output /dev/null -- true && drover submit --after-ok 2 --array 1-150 --output /dev/null -- true");
    await page.goto(home + "#/jobs/2");
    await page.getByText("Expected start").waitFor();
    await page.goto(home + "#/jobs/3");
    await page.getByRole("row", { name: /second has succeeded queued/ }).waitFor();
    await page.getByRole("link", { name: "More" }).click();
    await page.getByRole("link", { name: "3[150]" }).waitFor();
    await page.getByRole("link", { name: "Plan" }).click();
    await page.getByRole("row", { name: /2 second/ }).waitFor();
  },

  async "jobs are found, held, released and cancelled by keyboard"({ page }) {
    await page.getByRole("link", { name: "Jobs", exact: true }).press("Enter");
    await page.getByLabel("Name, or #id").fill("SECO");
    await page.keyboard.press("Enter");
    await page.waitForURL(/name=SECO/);
    await page.reload();
    for (const [action, state] of [["Hold", "held"], ["Release", "queued"], ["Cancel", "cancelled"]]) {
      await page.getByLabel("Choose job 2").press("Space");
      await page.getByRole("button", { name: action }).press("Enter");
      await page.getByRole("cell", { name: state, exact: true }).waitFor();
      assert.equal(job(2).state, state);
    }
    assert.equal(await page.locator("tbody tr").count(), 1);
  },

  async "a node is drained and resumed"({ page }) {
    await page.getByRole("link", { name: "Nodes" }).click();
    await page.getByRole("link", { name: /4 of 4 cores/ }).click();
    await page.getByRole("button", { name: "Drain" }).click();
    await page.getByRole("button", { name: "Resume" }).click();
    await page.getByRole("button", { name: "Drain" }).waitFor();
    assert.match(sh("drover audit"), /\(web\) +drain node .*: new disks/);
  },

  async "the page says when the server is away, and goes on after"({ page, home }) {
    await page.goto(home + "#/jobs/1");
    await page.getByLabel("Output").getByText(hostile).waitFor();
    sh('kill -KILL "$(cat "$DROVER_DIR/server.pid")"');
    await page.getByRole("alert").waitFor();
    sh("touch go && drover up");
    await page.getByRole("alert").waitFor({ state: "hidden" });
    await page.getByLabel("Output").getByText("läter").waitFor();
    await page.getByRole("link", { name: "Fairshare" }).click();
    await page.getByRole("cell", { name: "100%" }).first().waitFor();
  },

  async "there is a dark theme"({ page }) {
    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await ground();
    await page.getByRole("button", { name: "Light or dark" }).click();
    await page.reload();
    assert.notEqual(await ground(), light);
  },

  async "logging out revokes the browser's token"({ page }) {
    await page.getByRole("button", { name: "Log out" }).click();
    await page.getByRole("heading", { name: "Log in" }).waitFor();
    assert.doesNotMatch(sh("drover web tokens --json"), /browser-/);
  },
};

(async () => {
  const browser = await chromium.launch({ executablePath: sh("command -v chromium") });
  try {
    const page = await browser.newPage();
    const home = JSON.parse(sh("drover web --json")).url + "/";
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Content Security|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => request.url().startsWith(home) || faults.push(request.url()));
    page.on("dialog", (dialog) => (dialog.type() === "alert" && faults.push("an alert"), dialog.accept("new disks")));
    for (const [name, step] of Object.entries(steps)) {
      await step({ browser, page, home });
      assert.deepEqual(faults, []);
      console.log("ok:", name);
    }
  } finally {
    await browser.close();
  }
})();
