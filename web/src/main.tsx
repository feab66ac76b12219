import { type JSX, render } from "preact";
import { useCallback, useEffect, useMemo, useState } from "preact/hooks";
import { ApiError, get, hasToken, logIn, logOut } from "./api";
import { CampaignPage } from "./campaign";
import { FairsharePage } from "./fairshare";
import { sentence } from "./format";
import { JobPage } from "./job";
import { JobsPage } from "./jobs";
import { NodesPage } from "./nodes";
import { OverviewPage } from "./overview";
import { Card } from "./parts";
import { PlanPage } from "./plan";
import { refresh } from "./poll";
import { currentRoute, link, type Route } from "./route";
import { type Session, SessionContext } from "./session";
import "./style.css";
import { SubmitPage } from "./submit";
import { applyTheme, switchTheme } from "./theme";
import type { Caller } from "./types";
import { UsagePage } from "./usage";

type Page = (route: Route) => JSX.Element;

const tabs: [section: string, title: string, page: Page][] = [
  ["", "Overview", OverviewPage],
  ["jobs", "Jobs", JobsPage],
  ["nodes", "Nodes", NodesPage],
  ["plan", "Plan", PlanPage],
  ["fairshare", "Fairshare", FairsharePage],
  ["usage", "Usage", UsagePage],
  ["submit", "Submit", SubmitPage],
];
const subjectPages = new Map<string, [kind: string, page: Page]>([["jobs", ["Job", JobPage]], ["campaigns", ["Campaign", CampaignPage]]]);

function NoSuchPage(): JSX.Element {
  return <Card><p>No page has this address. <a href={link("")}>Go to the overview.</a></p></Card>;
}

function Content({ route }: { route: Route }): JSX.Element {
  const [kind, SubjectPage] = (route.subject && subjectPages.get(route.section)) || [];
  const [, tabTitle, TabPage] = tabs.find(([section]) => section === route.section) ?? ["", "No such page", NoSuchPage];
  const title = SubjectPage ? `${kind} ${route.subject}` : tabTitle;
  useEffect(() => void (document.title = `${title} · Drover`), [title]);
  return (
    <div class="page" key={title}>
      {SubjectPage ? <SubjectPage {...route} /> : <><h1 class="unseen">{title}</h1><TabPage {...route} /></>}
    </div>
  );
}

function LogIn({ reason }: { reason: string }): JSX.Element {
  return (
    <Card>
      <h1>Log in</h1>
      {reason && <p>{reason}</p>}
      <p>Run <code>drover web</code> on a login host, and open the link that it prints. Each link works once.</p>
    </Card>
  );
}

function App(): JSX.Element {
  const [route, setRoute] = useState(currentRoute);
  const [login, setLogin] = useState<{ caller?: Caller; whyNot?: string }>({});
  const [isAway, setAway] = useState(false);
  const [notice, setNotice] = useState<{ text: string; isError?: boolean; address?: string }>();

  const onAnswer = useCallback((refusal?: ApiError): void => {
    setAway(refusal?.isAway ?? false);
    if (refusal?.status === 401) {
      setLogin({ whyNot: hasToken() ? "This browser's login has expired, or was revoked." : "" });
    }
  }, []);

  useEffect(() => {
    const identify = async (): Promise<void> => {
      try {
        const linkToken = /^#login=(\w+)/.exec(location.hash)?.[1];
        if (linkToken) {
          history.replaceState(null, "", link(""));
          await logIn(linkToken).catch((refusal: Error) => setNotice({ text: refusal.message, isError: true }));
        }
        setRoute(currentRoute());
        setLogin({ caller: await get<Caller>("/me") });
        onAnswer();
      } catch (error) {
        const refusal = error as ApiError;
        refusal.isAway ? setTimeout(identify, 2000) : setLogin({ whyNot: sentence(refusal.message) });
        onAnswer(refusal);
      }
    };
    addEventListener("hashchange", () => (location.hash.startsWith("#login=") ? identify() : setRoute(currentRoute())));
    addEventListener("storage", identify); // Another tab has logged in or out.
    document.addEventListener("visibilitychange", refresh);
    void identify();
  }, []);

  useEffect(() => {
    const timer = notice?.isError ? undefined : setTimeout(() => setNotice(undefined), 6000);
    return () => clearTimeout(timer);
  }, [notice]);

  // A notice belongs to the page on which it was given.
  useEffect(() => setNotice((shown) => ((shown?.address ?? location.hash) === location.hash ? shown : undefined)), [route]);

  const { caller } = login;
  const session = useMemo((): Session | null => (caller ? { caller, onAnswer, announce: (text, isError) => setNotice({ text, isError, address: location.hash }) } : null), [caller]);
  const leave = (): Promise<void> => logOut().then(() => setLogin({ whyNot: "" }), onAnswer);
  const shownTabs = tabs.filter(([section]) => caller && (section !== "submit" || !caller.read_only));
  return (
    <SessionContext.Provider value={session}>
      <header>
        <strong><img src="icon.svg" alt="" />Drover</strong>
        <nav aria-label="Pages">
          {shownTabs.map(([section, title]) => <a key={section} href={link(section)} aria-current={section === route.section && "page"}>{title}</a>)}
        </nav>
        <span class="account">
          {caller && <>{caller.role === "user" ? caller.user : `${caller.user} (${caller.role})`}<button onClick={leave}>Log out</button></>}
          <button onClick={switchTheme}>Light or dark</button>
        </span>
      </header>
      <main>
        {isAway && <p class="banner away" role="alert">The server is away, so this may be out of date. Trying again…</p>}
        {caller ? <Content route={route} /> : login.whyNot !== undefined && <LogIn reason={login.whyNot} />}
        <p class={notice?.isError ? "notice failed" : "notice"} role="status">
          {notice && sentence(notice.text)}
          {notice?.isError && <button onClick={() => setNotice(undefined)}>Close</button>}
        </p>
      </main>
    </SessionContext.Provider>
  );
}

applyTheme();
render(<App />, document.body);
