// Uses the dashboard of a shared cluster, over TLS and with private_jobs, as each kind of person.
// web_test.cpp makes the cluster. Each argument runs a command as one of them.

const assert = require("node:assert/strict");
const { announced, button, checkLooks, people, runSteps } = require("./browser");

const [ann, bob, olga] = people();

const steps = {
  async "a user runs a parallel job with GPUs, and reads its output on the node and then at home"(context) {
    const page = (context.annsPage = await context.logIn(ann("drover web")));
    await page.getByRole("link", { name: "Submit" }).click();
    await page.getByLabel("Script").fill(`#SBATCH -N 2 --gres=gpu:1 -t 10 -J secret\nsrun hostname\nuntil [ -e ${process.cwd()}/go ]; do sleep 0.1; done\necho done`);
    await button(page, "Submit").click();
    await page.getByLabel("Output").getByText("n2").waitFor();
    await page.getByText("2 nodes, 2 cores, 2 GPUs").waitFor();
    await checkLooks(page, "parallel job");
    await page.getByRole("link", { name: "n1" }).click();
    await page.getByRole("definition").getByText("1 of 2").waitFor();
    assert.equal(await button(page, "Drain").count(), 0);
  },

  async "a second user sees nothing of it"({ logIn, home }) {
    bob("drover submit --nodes 2 --cores 4 --time 5m --name mine --output /dev/null -- true");
    const page = await logIn(bob("drover web"));
    for (const [path, shown] of [["jobs", "mine"], ["plan", "mine"], ["nodes?node=n1", "1 of 4"], ["", "1 waiting for room"], ["jobs/1", "no job"], ["usage", "Usage"], ["fairshare", "Fairshare"]]) {
      await page.goto(`${home}#/${path}`);
      await page.getByRole("main").getByText(shown).last().waitFor();
      await page.getByText("Loading…").first().waitFor({ state: "hidden" });
      assert.doesNotMatch(await page.getByRole("main").textContent(), /secret/);
    }
  },

  async "an operator holds another's job and sees sleeping nodes, but no output"({ logIn, home }) {
    const page = await logIn(olga("drover web"));
    await page.getByRole("link", { name: "Jobs", exact: true }).click();
    await page.getByLabel("Choose job 2").check();
    await button(page, "Hold").click();
    await announced(page, "Held 1 job");
    await page.getByRole("link", { name: "1", exact: true }).click();
    await page.getByRole("heading", { name: /secret/ }).waitFor();
    assert.equal(await page.getByLabel("Output").count(), 0);
    await page.goto(home + "#/nodes?node=n1");
    await page.getByRole("link", { name: /^cloud2: asleep/ }).waitFor();
    await button(page, "Drain").click();
    await page.getByRole("link", { name: /^n1: draining/ }).waitFor();
    await checkLooks(page, "shared nodes");
  },

  async "a read-only token is offered no change"({ logIn, home }) {
    const page = await logIn(home);
    await page.evaluate((token) => localStorage.setItem("drover.token", token), ann("drover web token screen --read-only"));
    await page.goto(home + "#/jobs/1");
    await page.reload();
    await page.getByRole("heading", { name: /secret/ }).waitFor();
    assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
    assert.equal(await page.getByRole("link", { name: "Submit" }).count(), 0);
  },

  async "the output of the ended job comes from the submit host"({ annsPage, home }) {
    ann("touch go; drover wait 1");
    await annsPage.goto(home + "#/jobs/1");
    await annsPage.getByLabel("Output").getByText("done").waitFor();
  },
};

runSteps(JSON.parse(ann("drover web --json")).url + "/", steps);
