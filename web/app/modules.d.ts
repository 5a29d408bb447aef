// Files that the bundler lets a module import.
declare module '*.css';
declare module '*.svg' {
  const dataUrl: string;
  export default dataUrl;
}
