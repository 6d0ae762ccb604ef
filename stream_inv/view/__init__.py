"""Pictures of a stream: in the browser, and in a terminal."""
