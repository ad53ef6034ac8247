"""`environment.vectorized`: one object that steps all of a worker's environments in a single call.

That is Gymnasium's VectorEnv, which ale-py's vector Atari and EnvPool implement too.
"""
