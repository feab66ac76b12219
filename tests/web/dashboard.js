// Uses the dashboard as a person would, against the running personal cluster.

const assert = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { announced, button, checkLooks, runSteps, sh, updated } = require("./browser");

const job = (id) => JSON.parse(sh(`drover jobs --json '${id}'`))[0];
const submit = (options) => sh(`drover submit --output /dev/null ${options}`);
const selected = (page) => page.evaluate(() => getSelection().toString().trim());
const hostile = "<img src=x onerror=alert(1)>";

const steps = {
  async "a link logs in once"(context) {
    const link = sh("drover web");
    context.page = await context.logIn(link);
    await context.page.getByRole("heading", { name: "Jobs queued" }).waitFor();
    assert.doesNotMatch(context.page.url(), /login/);
    const stranger = await context.logIn(link);
    await stranger.getByRole("heading", { name: "Log in" }).waitFor();
    await stranger.close();
  },

  async "a draft is kept, an error stays by its field, and output comes live and as text"({ page }) {
    const script = `\n#!/bin/bash\n#PBS -l walltime=10:00 -j oe\necho '${hostile}' \${BASH:+bash}\nuntil [ -e more ]; do sleep 0.1; done\necho second\nuntil [ -e go ]; do sleep 0.1; done\necho läter`;
    await page.getByRole("link", { name: "Submit" }).click();
    await page.getByLabel("Script").fill(script);
    await page.getByLabel("Name").fill(hostile);
    await page.getByLabel("Directory").fill("~/");
    await page.getByRole("link", { name: "Nodes", exact: true }).click();
    await page.getByRole("link", { name: "Submit" }).click();
    assert.equal(await page.getByLabel("Script").inputValue(), script);
    await page.getByLabel("Cores").fill("many");
    await button(page, "Submit").click();
    await page.locator(".field", { hasText: "Cores" }).getByRole("alert").getByText("many").waitFor();
    await checkLooks(page, "submit");
    await page.getByLabel("Cores").fill("4");
    await page.keyboard.press("Enter");
    await page.getByLabel("Output").getByText(`${hostile} bash`).waitFor();
    assert.equal(job(1).time_limit, 600);
    assert.equal(await page.locator("main img").count(), 0);
  },

  async "new output leaves a selection alone, and a running job's use is drawn"({ page }) {
    await page.getByLabel("Output").getByText(hostile).selectText();
    sh("touch more");
    await page.getByLabel("Output").getByText("second").waitFor();
    assert.equal(await selected(page), `${hostile} bash`);
    await page.getByRole("slider", { name: /Memory in use/ }).waitFor();
    await page.reload();
    await page.getByRole("slider", { name: /Memory in use/ }).waitFor();
    await checkLooks(page, "running job");
  },

  async "a waiting job says why, and a double click holds it"({ page, home }) {
    submit("--name second --time 20m -- true");
    submit("--after-ok 2 --array 1-150 -- true");
    await page.goto(home + "#/jobs/2");
    await page.getByText("Expected start").waitFor();
    await button(page, "Hold").dblclick({ delay: 100 });
    await announced(page, "Held 1 job");
    await page.locator("h1 .name").selectText();
    assert.equal(job(2).state, "held");
    sh("drover release 2");
    await page.locator("h1").getByText("queued").waitFor();
    assert.equal(await selected(page), "second");
    await page.goto(home + "#/jobs/3");
    await page.getByRole("row", { name: /second has succeeded queued/ }).waitFor();
    await page.getByRole("link", { name: "More" }).click();
    await page.getByRole("link", { name: "3[150]" }).waitFor();
  },

  async "the plan finds a job, and has each window of a reservation"({ page, home }) {
    sh(`printf '[reservations.nightly]\\nfrom = "%s"\\nto = "%s"\\n' "$(date -d '+3 hours' +%H:00)" "$(date -d '+4 hours' +%H:00)" >>"$DROVER_DIR/drover.toml"; drover reload`);
    await page.goto(home + "#/plan?hours=168");
    await page.getByLabel("Id, name or user").fill("seco");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "Starts: 1", exact: true }).waitFor();
    await page.getByRole("link", { name: "Mine" }).click();
    await page.getByRole("row", { name: /2 second/ }).waitFor();
    assert.equal(await page.getByRole("cell", { name: "nightly" }).count(), 7);
    await checkLooks(page, "plan");
    sh(`sed -i '/^.reservations/,$d' "$DROVER_DIR/drover.toml"; drover reload`);
  },

  async "jobs are found, held, released and cancelled by keyboard, and the count is true"({ page }) {
    await page.getByRole("link", { name: "Jobs", exact: true }).press("Enter");
    await page.getByLabel("Name or id").fill("second");
    await page.keyboard.press("Enter");
    await page.waitForURL(/name=second/);
    await page.reload();
    for (const [action, said, state] of [["Release", "No job was held", "queued"], ["Hold", "Held 1 job", "held"], ["Release", "Released 1 job", "queued"], ["Cancel", "Cancelled 1 job", "cancelled"]]) {
      await page.getByLabel("Choose job 2").press("Space");
      await button(page, action).press("Enter");
      await announced(page, said);
      await page.getByRole("cell", { name: state, exact: true }).waitFor();
      assert.equal(job(2).state, state);
    }
    await page.getByLabel("Name or id").fill("2");
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: /Job 2 second/ }).waitFor();
  },

  async "ticks outlast new jobs and other pages, and all that match are cancelled at once"({ page, home, questions }) {
    const [first, kept] = [submit("--name bulk -- true"), submit("--name bulky --time 1m -- true")];
    await page.goto(home + "#/jobs");
    await page.getByLabel(`Choose job ${first}`).check();
    sh(`yes '{"command":["true"],"name":"bulk"}' | head -n 150 | drover submit --from -`);
    await page.getByText("1 chosen, 1 not on this page").waitFor();
    await page.getByRole("link", { name: "Older" }).click();
    await page.getByText("1 chosen", { exact: true }).waitFor();
    assert.ok(await page.getByLabel(`Choose job ${first}`, { exact: true }).isChecked());
    await page.goto(home + "#/jobs?name=bulk");
    await button(page, "Cancel all of mine that match").click();
    await announced(page, "Cancelled 151 jobs");
    assert.match(questions.at(-1), /^Cancel 151 jobs: 151 of bulk\?$/);
    assert.equal(job(kept).state, "queued");
  },

  async "a table keeps its scroll and focus, and its main columns fit a telephone"({ page, home }) {
    await page.goto(home + "#/jobs?from=8");
    const table = page.getByRole("region", { name: "The jobs" });
    await page.setViewportSize({ width: 720, height: 800 });
    await table.focus();
    await table.evaluate((box) => box.scrollTo({ left: 20 }));
    await updated(page, "/jobs?");
    assert.deepEqual(await table.evaluate((box) => [box.scrollLeft, box === document.activeElement]), [20, true]);
    await page.setViewportSize({ width: 390, height: 800 });
    assert.ok(await table.evaluate((box) => box.scrollWidth <= box.clientWidth));
    await checkLooks(page, "jobs");
  },

  async "the overview says what stops jobs, and its charts are read by keyboard and touch"({ page, home }) {
    await page.goto(home + "#/?period=15m");
    sh("drover config set scheduling false");
    await page.getByText("No job can start").waitFor();
    await page.getByRole("cell", { name: /1 in a queue that is paused/ }).waitFor();
    assert.match(sh("drover status"), /batch: 1 in a queue that is paused/);
    await checkLooks(page, "overview");
    sh("drover config reset scheduling && drover reserve all --duration 1h");
    await page.getByText("A reservation keeps every queued job of batch from starting").waitFor();
    sh("drover unreserve all");
    await page.locator(".banner").waitFor({ state: "hidden" });

    const chart = page.getByRole("slider", { name: "Cores in use" });
    await chart.press("End");
    await chart.and(page.locator('[aria-valuetext*="mean 4, peak 4"]')).waitFor();
    await chart.tap({ position: { x: 80, y: 60 } });
    await chart.and(page.locator('[aria-valuetext*="mean 0, peak 0"]')).waitFor();
  },

  async "a busy node is draining, with true counts"({ page }) {
    await page.getByRole("link", { name: "Nodes", exact: true }).click();
    await page.getByRole("link", { name: /4 of 4 cores/ }).click();
    await button(page, "Drain").click();
    await page.getByRole("definition").getByText("draining", { exact: true }).waitFor();
    assert.match(sh("drover status"), /Cores +4 of 4 in use/);
    await checkLooks(page, "nodes");
    await button(page, "Resume").click();
    await announced(page, "may take jobs again");
    assert.match(sh("drover audit"), /\(web\) +drain node .*: new disks/);
  },

  async "the page says when the cluster is down, and comes back logged in"({ page, home }) {
    await page.goto(home + "#/jobs/1");
    await page.getByLabel("Output").getByText(hostile).waitFor();
    sh("drover down");
    await page.getByRole("alert").waitFor();
    sh("touch go && drover up");
    await page.getByRole("alert").waitFor({ state: "hidden" });
    await page.getByLabel("Output").getByText("läter").waitFor();
    await button(page, "Submit again").click();
    await announced(page, "Submitted job");
    await page.getByLabel("Output").getByText("läter").waitFor();
  },

  async "an array's failures are counted by cause, and lead to their members and to a retry"({ page, home }) {
    const id = sh(`drover submit --array 1-300 --output logs/ -- sh -c 'echo member $DROVER_ARRAY_INDEX; [ -e mended ] || case $DROVER_ARRAY_INDEX in 7|250) exit 3;; 9) exit 4;; esac'`);
    sh(`drover wait ${id} || touch mended`);
    await page.goto(`${home}#/jobs/${id}`);
    await page.getByRole("link", { name: "2 exit 3" }).click();
    await button(page, "Retry the 2 members below").waitFor();
    await checkLooks(page, "array");
    await page.getByRole("link", { name: `${id}[250]` }).click();
    await page.getByLabel("Output").getByText("member 250").waitFor();
    await page.goBack();
    await button(page, "Retry the 2 members below").click();
    await announced(page, "Queued 2 jobs again");
    sh(`drover wait ${id} || true`);
    assert.equal(job(id).members.failed, 1);
  },

  async "all of a long output can be read and saved, without its colour codes"({ page, home }) {
    const id = sh(`drover submit --output long -- sh -c 'printf "\\033[31mred\\033[0m\\n"; seq 300000'`);
    sh(`drover wait ${id}`);
    await page.goto(`${home}#/jobs/${id}`);
    await page.getByText("The end of").waitFor();
    await button(page, "Show earlier").click();
    await announced(page, "come before this");
    await button(page, "Show earlier").click();
    await announced(page, "All of it is shown");
    assert.ok((await page.getByLabel("Output").textContent()) === readFileSync("long", "utf8").replace(/\x1b\[\d+m/g, ""));
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download").click()]);
    assert.ok(readFileSync(await download.path()).equals(readFileSync("long")));
  },

  async "a campaign has its progress and its steps, and usage has budgets"({ page, home }) {
    sh(`printf '[accounts.lab]\\nbudget = true\\nallow = ["%s"]\\n[accounts.idle]\\ntarget = 30\\n' "$(id -un)" >>"$DROVER_DIR/drover.toml"; drover reload; drover deposit lab 50`);
    const lines = [{ step: "fetch" }, { step: "left", after_ok: "fetch", array: "1-3" }, { step: "right", after_ok: "fetch", command: ["sleep", "600"] }, { step: "merge", after_ok: ["left", "right"] }];
    sh(`printf '%s\\n' ${lines.map((line) => `'${JSON.stringify({ command: ["true"], ...line })}'`).join(" ")} | drover submit --campaign june --account lab --time 10m --output /dev/null --from -`);
    await page.goto(home + "#/campaigns/june");
    await page.getByText("67% of 6").waitFor();
    await page.getByRole("img", { name: /left waits for fetch.*merge waits for right/ }).waitFor();
    await page.getByText(/should finish|No finish/).waitFor();
    await checkLooks(page, "campaign");
    await page.getByRole("link", { name: "Usage" }).click();
    await page.getByRole("row", { name: /lab 50 of 50 0.2/ }).waitFor();
    await checkLooks(page, "usage");
    await page.getByRole("link", { name: "Fairshare" }).click();
    await page.getByRole("row", { name: /idle account 30% unused/ }).waitFor();
    await checkLooks(page, "fairshare");
  },

  async "the theme is remembered"({ page }) {
    const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const light = await ground();
    await button(page, "Light or dark").click();
    await page.reload();
    assert.notEqual(await ground(), light);
  },

  async "logging out revokes the browser's token"({ page }) {
    await button(page, "Log out").click();
    await page.getByRole("heading", { name: "Log in" }).waitFor();
    assert.doesNotMatch(sh("drover web tokens --json"), /browser-/);
  },
};

runSteps(JSON.parse(sh("drover web --json")).url + "/", steps);
