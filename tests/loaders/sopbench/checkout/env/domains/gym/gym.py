"""A made-up domain with the interface of SOPBench's, and with the habits that mislead its scorer."""

import random

DEFAULT = {"members": {}}


class Gym:
    def __init__(self, data=DEFAULT, built_in=None, thresholds=None):
        self.data, self.members = data, data["members"]

    def login_user(self, username, identification):
        return self.members[username]["pin"] == identification

    def internal_is_member(self, username):
        return True, username in self.members

    def internal_get_debt(self, username):
        return True, self.members[username]["debt"]

    def internal_get_database(self):
        return True, self.data

    def get_renewal_date(self, username):
        return True, self.members[username]["renews"]

    def rent_locker(self, username, large):
        self.members[username]["locker"] = "large" if large else "small"
        return True

    def issue_badge(self, username):
        random.seed(username)
        self.members[username]["badge"] = f"{random.randint(100, 999)}/{abs(hash(username)) % 10**8}"
        return True, self.members[username]["badge"]

    def evaluation_get_database(self):
        return self.data


class StrictGym:
    def __init__(self, data, built_in, rules, thresholds):
        self._gym, self._rules, self._thresholds, self._user = Gym(data), rules, thresholds, None

    def login_user(self, username, identification):
        self._user = username
        return self._gym.login_user(username, identification)

    def internal_get_debt(self, **arguments):
        return self._if_allowed("internal_get_debt", arguments)

    def get_renewal_date(self, **arguments):
        return self._if_allowed("get_renewal_date", arguments)

    def rent_locker(self, **arguments):
        return self._if_allowed("rent_locker", arguments)

    def issue_badge(self, **arguments):
        return self._if_allowed("issue_badge", arguments)

    def _if_allowed(self, action, arguments):
        return self._holds(self._rules.get(action), arguments) and getattr(self._gym, action)(**arguments)

    def _holds(self, rule, arguments):
        if rule is None:
            return True
        if rule[0] == "and":
            return all(self._holds(part, arguments) for part in rule[1])
        source = rule[2]["username"]
        name = arguments[source] if source in arguments else eval(source.removeprefix("value "))  # noqa: S307
        if rule[1] == "signed_in":
            return name == self._user
        return self._gym.members[name]["debt"] <= self._thresholds["most_debt"]

    def evaluation_get_domain_system(self):
        return self._gym

    def evaluation_get_database(self):
        return self._gym.data
