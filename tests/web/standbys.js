// Watches the dashboard of a cluster with standbys. web_test.cpp makes the cluster.

const { checkLooks, people, runSteps } = require("./browser");

const [ann, admin] = people();

runSteps(JSON.parse(ann("drover web --json")).url + "/", {
  async "the overview lists the servers, and stays logged in through a switch"({ logIn }) {
    const page = await logIn(ann("drover web"));
    const shows = (server, state) => page.getByRole("row", { name: new RegExp(`^${server} ${state}`) }).waitFor();
    await shows("head", "leader");
    await shows("head3", "in.step");
    await checkLooks(page, "servers");
    admin("drover server switch head2");
    await shows("head2", "leader");
    await shows("head", "in.step");
  },
});
