// What to tell a person about an error.
import { RowlockError } from 'rowlock-client';

import { messages } from './i18n';
import { displayName } from './ui/people';

const t = messages(
  {
    unreachable: 'Rowlock cannot be reached. Check your connection, and try again.',
    unknown: 'The connection was lost, so this may or may not have been done. Check before you try again.',
    unauthorized: 'Your sign-in or link is no longer valid.',
    forbidden: 'You do not have the right to do that.',
    missing: 'It does not exist, or has been deleted.',
    locked: (holder: string) => `${holder} has locked part of this document.`,
    tooLarge: (detail: string) => `That is too large: ${detail}.`,
    diskFull: 'The servers are out of disk space. Tell an administrator.',
    refused: (detail: string) => `That was refused: ${detail}.`,
  },
  {
    unreachable: '无法连接到 Rowlock。请检查网络后重试。',
    unknown: '连接已中断，无法确定操作是否完成。请先确认再重试。',
    unauthorized: '你的登录或链接已失效。',
    forbidden: '你没有执行此操作的权限。',
    missing: '内容不存在或已被删除。',
    locked: (holder) => `${holder} 锁定了此文档的部分内容。`,
    tooLarge: (detail) => `内容过大：${detail}。`,
    diskFull: '服务器磁盘空间不足，请联系管理员。',
    refused: (detail) => `请求被拒绝：${detail}。`,
  },
);

/** The app's own errors are worded for people already. */
export function describeError(error: unknown): string {
  if (!(error instanceof RowlockError)) return error instanceof Error ? error.message : String(error);
  if (error.code === 'ERR_OUTCOME_UNKNOWN') return t.unknown;
  if (error.code === 'ERR_UNREACHABLE') return t.unreachable;
  if (error.code === 'ERR_FORBIDDEN') return t.forbidden;
  if (error.holder) return t.locked(displayName(error.holder));
  const byStatus: Record<number, string> = { 401: t.unauthorized, 404: t.missing, 413: t.tooLarge(error.message), 502: t.unreachable, 503: t.unreachable, 507: t.diskFull };
  return byStatus[error.status ?? 0] ?? t.refused(error.message);
}

export const isUnauthorized = (error: unknown): boolean => error instanceof RowlockError && error.status === 401;
