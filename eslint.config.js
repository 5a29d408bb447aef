import js from '@eslint/js';
import globals from 'globals';
import typescript from 'typescript-eslint';

const MARKUP = 'Text must stay text: build elements with h().';

export default typescript.config(
  { ignores: ['build/', '**/dist/'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  { files: ['**/*.{js,cjs,mjs}'], languageOptions: { globals: globals.node } },
  // These also hold functions that run in the page.
  { files: ['tests/browser/**', 'tests/support/browser.js'], languageOptions: { globals: globals.browser } },
  {
    files: ['web/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      'no-restricted-properties': ['error', ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'dangerouslyPasteHTML'].map((property) => ({ property, message: MARKUP }))],
    },
  },
);
