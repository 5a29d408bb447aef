// Makes documents of text and Markdown files.
import type { Content } from 'rowlock-client';

import { describeError } from '../errors';
import { language } from '../i18n';
import type { Place } from '../routes';
import { field, select } from '../ui/controls';
import { formDialog } from '../ui/dialog';
import { h } from '../ui/dom';
import { formatBytes } from '../ui/format';
import { toast } from '../ui/toast';
import { type Actions, openAction } from './actions';
import { describePlace } from './library';
import { richTextOf } from './markdown';
import { t } from './messages';

/** The highest that max-document-size can be. The cluster refuses what is past its own. */
const MAX_FILE_BYTES = 256 * 1024 * 1024;
const MAX_TITLE_CHARACTERS = 128;
const PREVIEW_CHARACTERS = 1000;
const MARKDOWN = /\.(md|markdown|mdown|mkd)$/i;
/** Their bytes may well be text, but not what their author sees. */
const FORMATTED = /\.(docx?|odt|rtf|pdf|pages|wps|html?|xlsx?|pptx?|zip)$/i;
const UNDECODED = /[\uFFFD\0]/;

const ENCODINGS = Object.entries({
  'windows-1252': `${t.western} (Windows-1252)`,
  'windows-1250': `${t.centralEuropean} (Windows-1250)`,
  'windows-1251': `${t.cyrillic} (Windows-1251)`,
  gb18030: `${t.simplifiedChinese} (GBK, GB18030)`,
  big5: `${t.traditionalChinese} (Big5)`,
  shift_jis: `${t.japanese} (Shift JIS)`,
  'euc-kr': `${t.korean} (EUC-KR)`,
  'utf-16le': 'UTF-16LE',
  'utf-16be': 'UTF-16BE',
  'utf-8': 'UTF-8',
});

/** A byte-order mark overrides `encoding`, and is dropped. */
function readText(file: File, encoding: string): Promise<string> {
  const reader = new FileReader();
  reader.readAsText(file, encoding);
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(t.unreadable));
  });
}

/** Bytes do not say what they are, so the person chooses. Null if they give up. */
async function askForEncoding(file: File): Promise<string | null> {
  const preview = h('textarea', { class: 'input encoding-preview', readonly: true, rows: 6 });
  const showPreview = async () => {
    const encoding = choice.value;
    const text = await readText(file, encoding).catch(() => '');
    // ASCII reads the same in most, so start near the first letter that differs.
    const first = Math.max(0, text.search(/[^\t-~]/));
    const start = first < PREVIEW_CHARACTERS / 10 ? 0 : Math.max(text.lastIndexOf('\n', first) + 1, first - PREVIEW_CHARACTERS / 10);
    if (encoding === choice.value) preview.value = text.slice(start, start + PREVIEW_CHARACTERS);
  };
  const choice = select(ENCODINGS, language === 'zh' ? 'gb18030' : 'windows-1252', { onchange: showPreview });
  await showPreview();
  const goesOn = await formDialog({ title: t.encodingTitle(file.name), action: t.import }, [field(t.encoding, choice, t.encodingHint), field(t.preview, preview)]);
  return goesOn ? readText(file, choice.value) : null;
}

async function contentOf(file: File): Promise<Content | null> {
  if (FORMATTED.test(file.name) || /^(image|audio|font)\//.test(file.type)) throw new Error(t.notText);
  if (file.size > MAX_FILE_BYTES) throw new Error(t.fileTooLarge(formatBytes(MAX_FILE_BYTES)));
  const asUtf8 = await readText(file, 'utf-8');
  const decoded = UNDECODED.test(asUtf8) ? await askForEncoding(file) : asUtf8;
  if (decoded === null) return null;
  if (decoded.includes('\0')) throw new Error(t.notText);
  const text = decoded.replace(/\r\n?/g, '\n');
  return MARKDOWN.test(file.name) ? { data: richTextOf(text) } : { text: text.endsWith('\n') ? text : `${text}\n` };
}

function titleOf({ name }: File): string {
  const title = name.replace(MARKDOWN, '').replace(/\.txt$/i, '').replace(/\p{Cc}/gu, ' ').trim().normalize();
  return [...title].slice(0, MAX_TITLE_CHARACTERS).join('') || t.untitled;
}

/** One file that fails does not stop the others. */
async function importFiles({ library, changed }: Actions, { c, folder }: Place, files: File[]): Promise<void> {
  const made = [];
  for (const file of files) {
    const dismiss = toast(t.importing(file.name), { isSticky: true });
    try {
      const [title, content] = [titleOf(file), await contentOf(file)];
      if (content) made.push({ title, ...(await library.api.create(c, { ...content, title, folder })) });
    } catch (error) {
      toast(t.importFailed(file.name, describeError(error)), { isError: true, isSticky: true });
    }
    dismiss();
  }
  const [first, second] = made;
  if (!first) return;
  library.noteUsed(c);
  if (second) toast(t.importedMany(made.length));
  else toast(t.imported(first.title), { action: openAction(first) });
  changed();
}

export function chooseFiles(actions: Actions, place: Place): void {
  const onchange = (): unknown => importFiles(actions, place, [...(input.files ?? [])]);
  const input = h('input', { type: 'file', multiple: true, accept: '.txt,.md,.markdown,.log,.csv,text/plain,text/markdown', onchange });
  input.click();
}

/** Anywhere in the window, or a near miss would make the browser leave for the file. */
export function acceptDroppedFiles(highlighted: HTMLElement, actions: Actions, target: () => Place | null, signal: AbortSignal): void {
  const onDrag = (event: DragEvent) => {
    const place = target();
    if (!place || !event.dataTransfer?.types.includes('Files')) return;
    event.preventDefault();
    if (event.type === 'dragover') highlighted.dataset.drop = t.dropHere(describePlace(place));
    else delete highlighted.dataset.drop;
    if (event.type === 'drop') void importFiles(actions, place, [...event.dataTransfer.files]);
  };
  for (const type of ['dragover', 'dragleave', 'drop'] as const) addEventListener(type, onDrag, { signal });
}
