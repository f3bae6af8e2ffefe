"""Quality flags: signs that a session was not the work of an attentive person. Needs numpy only."""
