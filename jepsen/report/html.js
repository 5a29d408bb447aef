// A template tag that escapes whatever is put into it, but for what it has made itself.

class Markup {
  constructor(text) {
    this.text = text;
  }
}

function render(value) {
  if (value instanceof Markup) return value.text;
  if (Array.isArray(value)) return value.map(render).join('');
  return String(value).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const html = (strings, ...values) => new Markup(String.raw({ raw: strings }, ...values.map(render)));
