"""A whole recording's shapes, as files for timelines and avatars."""
