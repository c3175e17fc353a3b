"""
A scikit-learn pipeline
=======================

The descriptor is a parameter like any other, so a grid search can choose it. These patches carry 60% salt and
pepper, in training too.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from texdesc import noise, plot
from texdesc.datasets import load_demo
from texdesc.sklearn import Chi2Classifier, TextureFeatures

demo = load_demo()
images = noise.salt_and_pepper(np.stack(demo.images), 0.6, rng=0)

names = ["lbp", "ambp", "mrelbp", "rambp", "robust"]
search = GridSearchCV(make_pipeline(TextureFeatures(), Chi2Classifier()), {"texturefeatures__descriptor": names}, cv=3)
search.fit(images[demo.train], demo.labels[demo.train])

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
left.barh(names, 100 * search.cv_results_["mean_test_score"])
left.set(xlabel="cross-validated accuracy, %")
plot.confusion_matrix(demo.labels[demo.test], search.predict(images[demo.test]), ax=right)
right.set_title(f"{names[search.best_index_]}, on the test patches")
plt.show()
