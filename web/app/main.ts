import './styles/base.css';

import { language } from './i18n';
import { startShell } from './shell';
import { followTheme } from './theme';

document.documentElement.lang = language === 'zh' ? 'zh-CN' : 'en';
followTheme();
startShell();

// Browsers allow one only over HTTPS and on loopback. Without it, only starting offline is lost.
if ('serviceWorker' in navigator) navigator.serviceWorker.register('/assets/service-worker.js', { scope: '/' }).catch(() => undefined);
