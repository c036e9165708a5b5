"""What an agent can follow: the list of its proposals, the feed of their changes, and webhooks."""
