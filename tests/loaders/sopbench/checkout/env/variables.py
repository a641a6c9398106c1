from env.domains.gym import tables
from env.domains.gym.gym import Gym, StrictGym

domain_keys = {"gym": Gym, "gym_strict": StrictGym}
domain_assistant_keys = {"gym": tables}
