"""Local stand-ins for MTurk and Prolific.

They follow the services' published specifications and import nothing from our clients, so that a mistake on
one side shows up on the other. Where a service's behaviour is not known, they take the more awkward reading.
"""
