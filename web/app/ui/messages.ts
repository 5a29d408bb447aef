import { messages } from '../i18n';

export const t = messages(
  {
    cancel: 'Cancel',
    close: 'Close',
    dismiss: 'Dismiss',
    guest: 'Guest',
    guestNamed: (name: string) => `${name} (guest)`,
    justNow: 'just now',
  },
  {
    cancel: '取消',
    close: '关闭',
    dismiss: '关闭提示',
    guest: '访客',
    guestNamed: (name) => `${name}（访客）`,
    justNow: '刚刚',
  },
);
