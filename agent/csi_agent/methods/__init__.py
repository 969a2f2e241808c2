"""How a model file becomes answers: each method's front end, site head and tracker."""
