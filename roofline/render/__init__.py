"""Renderers of the document model: terminal, Markdown, HTML, JUnit and GitHub Actions."""
