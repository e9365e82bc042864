project:
  type: website

format:
  html:
    theme: cosmo
    css: styles.css
    toc: true
    html-math-method: mathml

website:
  sidebar:
    style: floating
    search: true

metadata-files: [nbdev.yml]
