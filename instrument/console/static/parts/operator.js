import { dialog, field, h } from "./dom.js";

const input = document.getElementById("operator");
input.value = localStorage.getItem("operator") ?? "";
input.addEventListener("input", () => localStorage.setItem("operator", input.value));

export const operatorName = () => input.value.trim();
export const nameInput = () => h("input", { value: operatorName(), required: true, maxlength: 100 });

export function setOperator(name) {
  localStorage.setItem("operator", (input.value = name));
}

export async function askForName() {
  const name = nameInput();
  const content = [h("p", {}, "Each change is kept with who made it."), field("Your name", name)];
  await dialog("Who is at the console?", content, { action: "Continue", submit: () => setOperator(name.value) });
  return Boolean(operatorName());
}
