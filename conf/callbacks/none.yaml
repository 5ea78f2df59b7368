# Each key would name a callback, with its _target_ and its arguments.
{}
