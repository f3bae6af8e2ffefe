"""The recruiter interface, batches and plain links."""
