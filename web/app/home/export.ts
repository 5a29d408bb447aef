// Saving a document as a file.
import { Download } from 'lucide';
import type { Api, ExportFormat, Meta } from 'rowlock-client';

import { messages } from '../i18n';
import { saveFile } from '../ui/dom';
import type { MenuItem } from '../ui/menu';

const t = messages(
  { download: 'Download as', text: 'Plain text (.txt)', markdown: 'Markdown (.md)', html: 'Web page (.html)', json: 'JSON (.json)' },
  { download: '下载为', text: '纯文本 (.txt)', markdown: 'Markdown (.md)', html: '网页 (.html)', json: 'JSON (.json)' },
);

const EXTENSIONS: Record<ExportFormat, string> = { text: '.txt', markdown: '.md', html: '.html', json: '.json' };

/** The items for a menu. The browser makes the title fit for a file's name. */
export function exportItems(api: Api, { c, d, title, type }: Pick<Meta, 'c' | 'd' | 'title' | 'type'>): MenuItem[] {
  const formats: ExportFormat[] = /json/i.test(type) ? ['json'] : ['text', 'markdown', 'html', 'json'];
  const save = async (format: ExportFormat) => {
    const extension = EXTENSIONS[format];
    saveFile(title.endsWith(extension) ? title : title + extension, await api.document(c, d).export(format));
  };
  return [{ heading: t.download }, ...formats.map((format) => ({ label: t[format], icon: Download, run: () => save(format) }))];
}
