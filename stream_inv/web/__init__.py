"""The WebSocket, and the JavaScript module that speaks to it. See docs/web.md."""
