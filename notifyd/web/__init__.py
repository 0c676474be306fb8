"""HTTP: the message routes, and the phone's app. Only `switch` is loaded while it is off."""
