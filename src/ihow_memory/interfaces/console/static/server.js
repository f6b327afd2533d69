// Calls to the console's server.
import { t, told } from "./words.js";

/** @param {string} name @param {object} args @param {string} space @returns {Promise<any>} */
export async function call(name, args, space) {
  const response = await fetch(`api/${name}?${new URLSearchParams({ space })}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body: JSON.stringify(args),
  }).catch(() => {
    throw new Error(t("The console has stopped. Start it again, and open the link that it prints."));
  });
  const token = response.headers.get("Console-Token");
  if (token) sessionStorage.setItem("token", token);
  const result = await response.json();
  if (response.ok) return result;
  throw new Error(told(result.error.replace(/^\w+: /, "")));
}

/** @param {unknown} error */
export const said = (error) => (error instanceof Error ? error.message : String(error));
