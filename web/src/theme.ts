import { useEffect, useState } from "preact/hooks";

const themeKey = "drover.theme";

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(themeKey) ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
}

export function switchTheme(): void {
  localStorage.setItem(themeKey, document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
  dispatchEvent(new Event("resize"));
}

export function colourOf(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/** Returns a value that changes whenever a canvas has to be drawn again. */
export function useAppearance(): string {
  const current = (): string => `${innerWidth} ${document.documentElement.dataset.theme}`;
  const [appearance, setAppearance] = useState(current);
  useEffect(() => {
    const update = (): void => setAppearance(current());
    addEventListener("resize", update);
    return () => removeEventListener("resize", update);
  }, []);
  return appearance;
}
