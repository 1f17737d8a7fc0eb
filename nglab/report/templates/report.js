// Listen on every element that matches. The handler gets that element, and then the event.
function on(selector, type, handle) {
  for (const node of document.querySelectorAll(selector)) node.addEventListener(type, (event) => handle(node, event));
}

// Set a menu as a reader would, if it has that value.
function choose(select, value) {
  if (select.value === value || ![...select.options].some((option) => option.value === value)) return;
  select.value = value;
  select.dispatchEvent(new Event("change"));
}

// Every part follows the method that is chosen.
const chooser = document.getElementById("method");
on("#method", "change", () => {
  for (const part of document.querySelectorAll("[data-method]")) part.hidden = part.dataset.method !== chooser.value;
});
on("[data-choose]", "click", (button) => {
  choose(chooser, button.dataset.choose);
  scrollTo(0, 0);
});

// A link to a chapter opens it.
addEventListener("hashchange", () => document.querySelector("details:target")?.setAttribute("open", ""));

// In a notebook, the frame takes the height of its page.
const fit = () => frameElement && (frameElement.style.height = `${document.body.offsetHeight + 20}px`);
new ResizeObserver(fit).observe(document.body);
