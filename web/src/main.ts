import { get, logIn, logOut, ApiError } from "./api";
import { card, html } from "./dom";
import { fairshare } from "./fairshare";
import { sentence } from "./format";
import { job } from "./job";
import { jobs } from "./jobs";
import { nodes } from "./nodes";
import { overview } from "./overview";
import { plan } from "./plan";
import "./style.css";
import { submit } from "./submit";
import { Caller } from "./types";
import { Frame, link, Page, View } from "./view";

const pages: [path: string, title: string, page: Page][] = [
  ["", "Overview", overview],
  ["jobs", "Jobs", jobs],
  ["nodes", "Nodes", nodes],
  ["plan", "Plan", plan],
  ["fairshare", "Fairshare", fairshare],
  ["submit", "Submit", submit],
];

const navigation = html("nav", { "aria-label": "Pages" });
const account = html("span", { class: "account" });
const away = html("p", { class: "banner", role: "alert", hidden: true }, "The server is away, so this may be out of date. Trying again…");
const notice = html("p", { class: "notice", role: "status" });
const main = html("main");
let caller: Caller | null = null;
let view: View | null = null;
let noticeTimer = 0;

const frame: Frame = {
  onAnswer(): void {
    away.hidden = true;
  },
  onRefusal(refusal: ApiError): void {
    away.hidden = !refusal.isAway;
    if (refusal.status === 401) {
      askToLogIn();
    } else if (!refusal.isAway) {
      close();
      main.replaceChildren(card("This cannot be shown", html("p", {}, sentence(refusal.message))));
    }
  },
  announce(text: string, isError = false): void {
    notice.textContent = sentence(text);
    notice.classList.toggle("failed", isError);
    clearTimeout(noticeTimer);
    noticeTimer = setTimeout(() => notice.replaceChildren(), isError ? 15000 : 5000);
  },
};

function close(): void {
  if (view) {
    view.isOpen = false;
  }
}

function askToLogIn(): void {
  close();
  caller = null;
  navigation.replaceChildren();
  account.replaceChildren();
  main.replaceChildren(
    card("Log in", html("p", {}, "Run ", html("code", {}, "drover web"), " on a login host, and open the link that it prints. Each link works once.")),
  );
}

async function identify(): Promise<Caller> {
  const linkToken = /^#login=(\w+)/.exec(location.hash)?.[1];
  if (linkToken) {
    history.replaceState(null, "", link(""));
    await logIn(linkToken).catch((refusal: ApiError) => frame.announce(refusal.message, true));
    caller = null;
  }
  if (!caller) {
    caller = await get<Caller>("/me");
    const leave = () => logOut().then(askToLogIn, frame.onRefusal);
    account.replaceChildren(caller.role === "user" ? caller.user : `${caller.user} (${caller.role})`, html("button", { click: leave }, "Log out"));
  }
  return caller;
}

function open(user: Caller): void {
  const address = new URL(location.hash.slice(1).replace(/^\/*/, "/"), location.origin);
  const path = decodeURIComponent(address.pathname.slice(1));
  const [section, id] = path.split("/");
  const [current, title, page] = pages.find(([name]) => name === section) ?? pages[0];
  const focused = main.contains(document.activeElement) ? document.activeElement : null;

  close();
  if (navigation.childElementCount === 0) {
    navigation.append(...pages.map(([name, text]) => html("a", { href: link(name) }, text)));
  }
  [...navigation.children].forEach((tab, i) => tab.setAttribute("aria-current", pages[i][0] === current ? "page" : "false"));
  document.title = `${id ? `Job ${id}` : title} · Drover`;
  const root = html("div", { class: "page" });
  main.replaceChildren(root);
  view = new View(root, path, address.searchParams, user, frame);
  (id ? job : page)(view);
  // A control that changed the address was rebuilt with the page, and needs its focus back.
  main.querySelector<HTMLElement>(`[name="${CSS.escape(focused?.getAttribute("name") ?? "")}"]`)?.focus();
}

async function route(): Promise<void> {
  try {
    open(await identify());
  } catch (error) {
    frame.onRefusal(error as ApiError);
    if ((error as ApiError).isAway) {
      setTimeout(route, 2000);
    }
  }
}

function setTheme(theme: string | null): void {
  document.documentElement.dataset.theme = theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  view?.refresh();
}

function switchTheme(): void {
  const other = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("drover.theme", other);
  setTheme(other);
}

setTheme(localStorage.getItem("drover.theme"));
document.body.append(
  html("header", {}, html("strong", {}, html("img", { src: "icon.svg", alt: "" }), "Drover"), navigation, account, html("button", { click: switchTheme }, "Light or dark")),
  away,
  main,
  notice,
);
addEventListener("hashchange", route);
addEventListener("resize", () => view?.refresh());
addEventListener("storage", () => caller ?? route()); // Another tab has logged in.
document.addEventListener("visibilitychange", () => view?.refresh());
route();
