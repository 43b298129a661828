// <visnyk-inbox>: a bell with the unread count, and a panel with a person's messages and preferences.

import { Client } from "./client.js";
import { element, iconButton } from "./elements.js";
import { MessageList } from "./list.js";
import { preferencesForm } from "./preferences.js";
import { styles } from "./styles.js";
import { wordsFor } from "./words.js";

const PANEL_WIDTH = 420;
const PHONE = matchMedia("(max-width: 600px), (max-height: 420px)");

class VisnykInbox extends HTMLElement {
  #words;
  #client;
  #list;
  #parts;
  #attached;
  #following;

  constructor() {
    super();
    this.attachShadow({ mode: "open" }).adoptedStyleSheets = [styles];
  }

  connectedCallback() {
    this.#words = wordsFor(this);
    this.#client = new Client(() => this.#token(), this.#words.language);
    this.#list = new MessageList(this.#client, this.#words, (action) => this.#attempt(action));
    this.#build();
    this.#attached = new AbortController();
    const { signal } = this.#attached;
    document.addEventListener("visibilitychange", () => this.#follow(), { signal });
    document.addEventListener("click", (event) => event.composedPath().includes(this) || this.#close(), { signal });
    // After the script that added the element has had its turn to set `getToken`.
    queueMicrotask(() => this.#follow());
  }

  disconnectedCallback() {
    this.#attached.abort();
    this.#following?.abort();
  }

  async #token() {
    if (this.getToken) return this.getToken();
    if (!this.hasAttribute("token-url")) throw new Error("<visnyk-inbox> needs token-url or getToken.");
    const reply = await fetch(this.getAttribute("token-url"), { cache: "no-store" });
    return (await reply.json()).access_token;
  }

  #build() {
    const words = this.#words;
    const bell = iconButton("bell", words.title, () => (panel.open ? this.#close() : this.#open()));
    const badge = element("span", { className: "badge", hidden: true });
    const back = iconButton("back", words.back, () => this.#showMessages());
    const heading = element("h2", { id: "heading", tabIndex: -1 });
    const settings = iconButton("sliders", words.preferences, () => this.#attempt(() => this.#showPreferences()));
    const close = iconButton("close", words.close, () => this.#close());
    const notice = element("p", { className: "notice", role: "status" });
    const announcer = element("span", { className: "unseen", "aria-live": "polite" });
    const header = element("header", { role: "none" }, back, heading, settings, close);
    const panel = element("dialog", { "aria-labelledby": "heading" }, header, notice, this.#list.node);
    bell.append(badge);
    bell.ariaHasPopup = "dialog";
    bell.ariaExpanded = "false";
    panel.onclose = () => (bell.ariaExpanded = String(panel.open));
    panel.onkeydown = bell.onkeydown = (event) => {
      if (event.key === "Escape") this.#close();
    };
    this.#parts = { bell, badge, back, heading, settings, notice, announcer, panel };
    this.shadowRoot.replaceChildren(element("div", { lang: words.language }, bell, panel, announcer));
  }

  /** A hidden tab lets go of its stream, since a browser has only six HTTP/1.1 connections to a host. */
  #follow() {
    this.#following?.abort();
    if (document.hidden || !this.isConnected) return;
    this.#following = new AbortController();
    this.#client.follow(this.#following.signal, (name, data) => this.#onEvent(name, data));
  }

  #onEvent(name, data) {
    const { bell, badge, notice, announcer, panel } = this.#parts;
    if (name === "message") {
      announcer.textContent = this.#words.arrived(data.subject);
      this.dispatchEvent(new CustomEvent("visnyk-message", { detail: data, bubbles: true }));
    } else if (name === "unread") {
      badge.textContent = data.count > 99 ? "99+" : data.count;
      badge.hidden = !data.count;
      bell.ariaLabel = this.#words.bell(data.count);
      this.#list.showUnread(data.count);
      if (notice.textContent === this.#words.offline) this.#say("");
      if (panel.open) this.#list.load().catch(() => this.#say(this.#words.failed));
    } else if (name === "offline") {
      this.#say(this.#words.offline);
    }
  }

  #open() {
    const { bell, panel } = this.#parts;
    panel.classList.toggle("rightwards", this.getBoundingClientRect().right < PANEL_WIDTH);
    if (PHONE.matches) panel.showModal();
    else panel.show();
    bell.ariaExpanded = "true";
    this.#showMessages();
  }

  #close() {
    const hadFocus = this.shadowRoot.activeElement;
    this.#parts.panel.close();
    if (hadFocus) this.#parts.bell.focus();
  }

  #showMessages() {
    this.#show(this.#words.title, this.#list.node);
    this.#attempt(() => this.#list.load());
  }

  async #showPreferences() {
    const onSaved = () => this.#say(this.#words.saved, { good: true });
    const form = await preferencesForm(this.#client, this.#words, (action) => this.#attempt(action), onSaved);
    form.oninput = () => this.#say("");
    this.#show(this.#words.preferences, form);
  }

  #show(title, content) {
    const { back, heading, settings, panel } = this.#parts;
    back.hidden = content === this.#list.node;
    settings.hidden = !back.hidden;
    heading.textContent = title;
    panel.lastChild.replaceWith(content);
    heading.focus();
  }

  async #attempt(action) {
    this.#say("");
    try {
      await action();
    } catch (error) {
      console.error(error);
      this.#say(this.#words.failed);
    }
  }

  #say(text, { good = false } = {}) {
    this.#parts.notice.textContent = text;
    this.#parts.notice.classList.toggle("good", good);
  }
}

customElements.define("visnyk-inbox", VisnykInbox);
