"""What the first release promised, in a form that today's build can be held to."""
