"""Copilot Chat in VS Code: stable, Insiders, open-source builds and the remote server."""
