WHO = {"username": "username"}
built_in = {"login_user": ("single", "internal_is_member", WHO)}
rules = {"get_renewal_date": ("single", "signed_in", WHO)}
constraint_links = {"signed_in": ("login_user", WHO)}
constraint_dependencies = {}
constraint_processes = {}
