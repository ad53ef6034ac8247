"""What stands between an environment and its agent.

Plain filters run in the worker, one instance for each environment. Those with statistics belong to the learner,
and frames are stacked wherever they are used, so that a frame is sent and stored once and unchanged.
"""
