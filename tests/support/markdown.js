/** A page's fenced blocks, each with the heading that it stands under. */
export function* codeBlocks(page) {
  let heading;
  for (const [, title, language, code] of page.matchAll(/^#+ (.*)$|^ *```(.*)\n([^]*?)^ *```$/gm)) {
    if (title) heading = title;
    else yield { heading, language, code };
  }
}
