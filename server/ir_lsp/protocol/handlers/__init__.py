"""The handlers of requests and notifications, one family to a file."""
